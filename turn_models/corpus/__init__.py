"""Dialogues, their readers, IPUs, labels and splits. No TensorFlow."""
