"""Feeds the detector from a streaming recognizer, here Vosk (`pip install vosk`, and a model for your language).

arecord -q -t raw -f S16_LE -r 16000 | python example.py VOSK_MODEL_FOLDER
"""

import json
import sys

import vosk
from turn_models_deploy import MODEL

from turn_models.runtime import TurnDetector

RATE = 16_000
CHUNK_BYTES = 640  # 20 ms

if len(sys.argv) != 2:
    sys.exit(__doc__)
recognizer = vosk.KaldiRecognizer(vosk.Model(sys.argv[1]), RATE)
detector = TurnDetector(MODEL, sample_rate=RATE)

while chunk := sys.stdin.buffer.read(CHUNK_BYTES):
    if recognizer.AcceptWaveform(chunk):
        detector.push_text(json.loads(recognizer.Result())["text"], final=True)
    else:
        detector.push_text(json.loads(recognizer.PartialResult())["partial"])
    for event in detector.push_audio(chunk):
        if event.event == "turn_end":
            # Answer here, between detector.robot_started(text) and detector.robot_stopped().
            print(event.to_json(), flush=True)
