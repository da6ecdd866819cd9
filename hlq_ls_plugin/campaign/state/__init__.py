"""What a run stores: typed records, its phase, commands to its writer, and migrations."""
