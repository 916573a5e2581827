"""This computer: its cores and memory, its speed at the moment, its peaks and its noise."""
