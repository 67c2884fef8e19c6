"""Classification figures, latency curves and intervals. No TensorFlow."""
