"""What a seat is shown: the table of fields, and the code that writes them."""
