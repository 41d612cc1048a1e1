"""How each system lays out its download: one module a system, each with its `LAYOUT`."""

from grader.intake.layouts import canvas, gradescope, moodle, nbgrader

# The first that fits is taken. A download that none fits is a plain folder.
LAYOUTS = (gradescope.LAYOUT, moodle.LAYOUT, canvas.LAYOUT, nbgrader.LAYOUT)
