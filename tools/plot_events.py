"""Draws docs/events.png, a schematic of the detector's events."""

from pathlib import Path

from matplotlib.figure import Figure

USER = [(0.2, 1.3, "I went"), (2.5, 3.7, "to Kyoto"), (5.9, 6.6, "uh huh"), (7.9, 9.7, "no, wait, Osaka")]
ROBOT = [(4.9, 8.6, "Kyoto is lovely in autumn, and…")]
EVENTS = [
    *((0.25, "speech_start"), (1.5, "pause"), (2.1, "likely_end"), (2.55, "speech_resumed"), (3.9, "pause")),
    *((4.15, "likely_end"), (4.65, "turn_end"), (5.95, "overlap"), (7.0, "backchannel"), (7.95, "overlap")),
    *((8.4, "barge_in"), (8.6, "speech_start"), (9.9, "pause"), (10.15, "likely_end"), (10.65, "turn_end")),
]

if __name__ == "__main__":
    figure = Figure((9.5, 2.7), layout="constrained")
    axes = figure.add_subplot()
    for row, speech, colour in ((2, USER, "#a9d3ee"), (1, ROBOT, "#fbd9a0")):
        for start_s, end_s, text in speech:
            axes.barh(row, end_s - start_s, 0.7, start_s, color=colour)
            axes.text((start_s + end_s) / 2, row, text, ha="center", va="center", fontsize=9)
    for time_s, name in EVENTS:
        acts = name in ("turn_end", "barge_in")
        style = {"color": "#b34700" if acts else "#555555", "fontweight": "bold" if acts else "normal"}
        axes.plot([time_s, time_s], [0.3, 0.6], color=style["color"])
        axes.text(time_s, 0.2, name, style, rotation=90, ha="center", va="top", fontsize=9)
    axes.set(
        xlim=(0, 11), ylim=(-2.3, 2.5), yticks=[2, 1, 0], yticklabels=["User", "Robot", "Events"], xlabel="Time (s)"
    )
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(axis="y", length=0)
    figure.savefig(Path(__file__).parents[1] / "docs" / "events.png", dpi=110)
