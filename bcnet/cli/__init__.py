"""One thin module per command. Flags exist only here."""
