"""The job behind `skysieve stream`: frames from a camera, searched as they come."""
