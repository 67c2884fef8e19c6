"""Conversion to TFLite, quantization, verification and the deploy folder."""
