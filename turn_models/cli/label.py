"""`turn-models label`."""

from turn_models.corpus.drafting import LabelSettings, label_recordings

SETTINGS = LabelSettings
POSITIONAL = "corpus"


def run(settings: LabelSettings) -> None:
    drafts = label_recordings(settings)
    for path, dialogue in drafts.written.items():
        ends = sum(pause.is_end for pause in dialogue.pauses)
        print(f"{path}: {len(dialogue.ipus)} IPUs, {ends} ends, {len(dialogue.pauses) - ends} holds")
    for path in drafts.kept:
        print(f"{path}: already there, and left as it is")
    print(f"Correct the times, speakers and words, then train with --corpus={drafts.manifest}")
