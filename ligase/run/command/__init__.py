"""What a step's command is: the names of its files, its text, the script that runs it, and its environment."""
