"""Many games at once: `simulate`, its sums, and the workers that play them."""
