"""The same networks in each format that their frameworks save, and those frameworks' own engines."""
