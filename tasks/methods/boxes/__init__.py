"""The mathematics of boxes: overlap, fusion, matching and labelling."""
