"""The six backbones of Merry, Ossorgin and Mekus. Each turns a frame into one map of features."""
