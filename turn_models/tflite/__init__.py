"""All that touches the TFLite converter, its private calls or flatbuffers."""
