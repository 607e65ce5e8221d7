# The protocol of Section 9.B.1: five searches, a short training of each cell, and ten trainings of the best.
extends: gaea-pc-darts
search: {repeats: 5}
select: {epochs: 20}
train: {repeats: 10}
