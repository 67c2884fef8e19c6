"""From a folder or a manifest to dialogues, each with its annotation and its audio."""
