"""How closely pictures are looked at."""

DETAILS = (70, 140, 280, 560, 1120)  # vision tokens a picture; the budgets that the model was trained with
