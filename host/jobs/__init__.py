"""The job behind `skysieve detect`, and the stages that `stream` shares with it."""
