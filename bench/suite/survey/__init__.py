"""Every feature of the manual, through every interface, on a small and a large input."""
