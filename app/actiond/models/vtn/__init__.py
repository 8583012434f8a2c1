"""The VTN design, running X-CLIP's weights."""
