# GDAS: one operation drawn for each edge, with a temperature that falls from 10 to 0.1.
extends: darts
space: {exclude: []}
search:
  epochs: 250
  sampling: hard
  temperature: 10
  final_temperature: 0.1
