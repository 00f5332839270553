"""Text, cells, dates and names as people save them. Nothing here knows of cars."""
