"""Links detections over a sequence of frames into tracks."""
