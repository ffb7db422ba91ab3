"""The container, the input checks and the chores that every part shares."""
