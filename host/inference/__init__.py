"""From pixels to detections: bundles, engines, tiles and events."""
