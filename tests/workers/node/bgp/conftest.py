import pytest

from tests.workers.node.bgp.speaker_process import SpeakerProcess
from tidegate.workers.node.bgp.daemon import find_bird
from tidegate.workers.node.bgp.speaker import BirdUnavailable


@pytest.fixture
def bird():
    try:
        return find_bird()
    except BirdUnavailable as error:
        pytest.skip(str(error))


@pytest.fixture
def speaker_on(bird, lab):
    """Starts a Speaker on a node, with no capability but CAP_NET_ADMIN. The lab ends the BIRD that it leaves."""
    speakers = []

    def start(node, external=False):
        speakers.append(SpeakerProcess(node, external))
        return speakers[-1]

    yield start
    for speaker in speakers:
        speaker.kill()
