"""Text, pictures and plots. These modules draw plain values and decide nothing."""
