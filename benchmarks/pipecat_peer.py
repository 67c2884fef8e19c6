"""Pipecat's own Silero and Smart Turn analyzers on 16 kHz recordings, with no pipeline around them.

It runs where Pipecat is installed, and prints the CPU time in all, the time to start and the peak memory.
"""

import asyncio
import json
import sys
import time
from pathlib import Path

from pipecat.audio.turn.smart_turn.local_smart_turn_v3 import LocalSmartTurnAnalyzerV3
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.audio.vad.vad_analyzer import VADState

RATE, CHUNK_BYTES = 16_000, 640


async def main(paths: list[Path]) -> None:
    vad, turn = SileroVADAnalyzer(), LocalSmartTurnAnalyzerV3()
    vad.set_sample_rate(RATE)
    turn.set_sample_rate(RATE)
    ready_s, speaking = time.process_time(), False
    for audio in map(Path.read_bytes, paths):
        for chunk in (audio[start : start + CHUNK_BYTES] for start in range(0, len(audio), CHUNK_BYTES)):
            state, spoke = await vad.analyze_audio(chunk), speaking
            speaking = state == VADState.SPEAKING or (speaking and state != VADState.QUIET)
            turn.append_audio(chunk, speaking)
            if spoke and not speaking:
                await turn.analyze_end_of_turn()
    total_ms = 1000 * (time.process_time() - ready_s)
    kilobytes = next(line.split()[1] for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
    print(json.dumps([total_ms, ready_s, int(kilobytes) / 1024]))


if __name__ == "__main__":
    asyncio.run(main(list(map(Path, sys.argv[1:]))))
