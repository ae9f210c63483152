"""What a seat may know. This code reads no card that the seat has not seen."""
