"""Each case is a function that takes a Run and yields Rows."""
