"""What the scene network tells apart in a picture."""

from enum import IntEnum


class Label(IntEnum):
    OTHER = 0
    FLOOR = 1
    WALL = 2  # with its trim, and house fronts
    CEILING = 3  # or the sky
    RUG = 4
    WINDOW = 5
    PICTURE = 6
    CURTAIN = 7
    DOOR = 8  # of a room, shut or open
    BED = 9
    SOFA = 10  # or an armchair
    CHAIR = 11  # or a bench
    STOOL = 12
    TABLE = 13  # or a desk
    COUNTER = 14  # one straight run of kitchen units
    WALL_CABINET = 15
    CHEST = 16  # any other furniture with doors or drawers
    SHELF = 17
    FRIDGE = 18
    STOVE = 19
    TV = 20
    LAMP = 21
    PLANT = 22
    PILLOW = 23
    CEILING_LIGHT = 24
    CAR = 25


ON_FLOOR = (Label.FLOOR, Label.RUG)
ON_WALLS = (Label.WALL, Label.WINDOW, Label.PICTURE, Label.CURTAIN)
SHELL = (*ON_FLOOR, *ON_WALLS, Label.CEILING)  # all that a bare room shows
