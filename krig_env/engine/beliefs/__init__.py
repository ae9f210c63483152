"""What an observer remembers, and dealing anew what it does not. This code reads no hidden card."""
