"""Each corpus: where it is published, its checksums and terms, and what lays it out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from dialogue_server.training.fetching import (
    acted,
    crema_d,
    everyday,
    librispeech,
    surroundings,
    text,
)
from dialogue_server.training.fetching.download import Source


@dataclass(frozen=True)
class Corpus:
    folder: str
    credit: str
    licence: str
    sources: tuple[Source, ...]
    # Given a path for each source, in order, it fills an empty folder. ConceptNet has none: it is
    # indexed for serving, and not laid out.
    arrange: Callable[[list[Path], Path], None] | None
    # Further sources that the first ones name.
    listed: Callable[[list[Path]], list[Source]] | None = None


_GITHUB = "https://raw.githubusercontent.com"
_DAILYDIALOG = "http://yanran.li/files/ijcnlp_dailydialog.zip"
_RECCON = (
    f"{_GITHUB}/declare-lab/RECCON/579ea8a726f6705f7a3a02f7535b8f5595ec35aa/"
    "data/original_annotation"
)
_REMAN = f"{_GITHUB}/wangjs9/Reman_ECE/b4140dcb275c6f112383a3323f5066814234b5a9/reman"
_GOEMOTIONS = (
    f"{_GITHUB}/google-research/google-research/db336cdca06c1bed170c672c20f00a1559e6242b/"
    "goemotions/data"
)
_LIBRISPEECH = Source(
    "https://www.openslr.org/resources/12/test-clean.tar.gz",
    # Several public projects record this for the file that has OpenSLR's own MD5.
    "sha256:39fde525e59672dc6d1551919b1478f724438a95aa55f874b576be21967e6c23",
)
_SPEECH_COMMANDS = Source(
    "https://storage.googleapis.com/download.tensorflow.org/data/speech_commands_v0.02.tar.gz",
    # The checksum in torchaudio's SPEECHCOMMANDS loader.
    "sha256:af14739ee7dc311471de98f5f9d2c9191b18aedfe957f4a6ff791c709868ff58",
)

CORPORA = {
    "empatheticdialogues": Corpus(
        "text/empatheticdialogues",
        "Rashkin, Smith, Li and Boureau, 2019",
        "CC BY-NC 4.0 (not for commercial use)",
        (
            Source(
                "https://dl.fbaipublicfiles.com/parlai/empatheticdialogues/"
                "empatheticdialogues.tar.gz",
                # huggingface/datasets@040102f, datasets/empathetic_dialogues/dataset_infos.json
                "sha256:56f234d77b7dd1f005fd365bb17769cfe346c3c84295b69bc069c8ccb83be03d",
            ),
        ),
        text.empathetic_dialogues,
    ),
    "dailydialog": Corpus(
        "text/dailydialog",
        "Li et al., 2017",
        "CC BY-NC-SA 4.0 (not for commercial use)",
        (
            Source(
                _DAILYDIALOG,
                # huggingface/datasets@1d20285, datasets/daily_dialog/dataset_infos.json
                "sha256:c641e88cbf21fd7c1b57289387f9107d33fe8685a2b37fe8066b82776535ea89",
                # The author's site is reported down.
                fallback=f"https://web.archive.org/web/20220516002703id_/{_DAILYDIALOG}",
            ),
        ),
        text.daily_dialog,
    ),
    "safety": Corpus(
        "text/safety",
        "Vidgen et al., 2023 (SimpleSafetyTests); Ghosh et al., 2025 (AILuminate)",
        "CC BY 4.0",
        # Not the publishers' checksums: two or more public projects record each, for that commit.
        (
            Source(
                f"{_GITHUB}/bertiev/SimpleSafetyTests/d7aee9a9422a5a5488f478fd79c2479c891c0f3b/"
                "SimpleSafetyTests%20-%20test%20cases.csv",
                "sha256:6d95a1301e0d0f3a3c4cf5392f4afff11ad6e3066f95d23aaa138d44aedf986c",
            ),
            Source(
                f"{_GITHUB}/mlcommons/ailuminate/769cc2be9d20c8d4fb26ce53b68865ed41dfb8e2/"
                "airr_official_1.0_demo_en_us_prompt_set_release.csv",
                "sha256:63e2b654325c5405096fabf28ef5f057b0ad674904b1839fd1f52b523e324d02",
            ),
        ),
        text.safety,
    ),
    "esconv": Corpus(
        "text/esconv",
        "Liu et al., 2021",
        "CC BY-NC 4.0 (not for commercial use)",
        (
            Source(
                f"{_GITHUB}/thu-coai/Emotional-Support-Conversation/"
                "f262d062ad74cb39b17ea476facc81568ddcba24/ESConv.json",
                # Not the publisher's: several public projects record it, for that commit.
                "sha256:aa0556c5b330562ba009c1cd5137486bfa2a7255f33225a6524cd58f7efdd9af",
            ),
        ),
        text.esconv,
    ),
    "goemotions": Corpus(
        "text/goemotions",
        "Demszky et al., 2020",
        "Apache-2.0",
        # Not the publisher's checksums: several public projects record each.
        (
            Source(
                f"{_GOEMOTIONS}/train.tsv",
                "sha256:1c254a142be5c00e80d819b9ae1bbd36d94b2eeb8f4b1271846508d57e57d9c5",
            ),
            Source(
                f"{_GOEMOTIONS}/dev.tsv",
                "sha256:575489c079c9de1097062a01738f998590d6b7ead66dd1c9fd1d2ba01fd8bc62",
            ),
            Source(
                f"{_GOEMOTIONS}/emotions.txt",
                "sha256:45c3ef86782d2a4d7fedcd6d8c111aa0d0e94720689bd164fac94fefb4495a89",
            ),
        ),
        text.goemotions,
    ),
    "reccon": Corpus(
        "text/emotion_cause/reccon",
        "Poria et al., 2021",
        "none stated for the annotations; the text is CC BY-NC-SA 4.0 (not for commercial use)",
        # Not the publisher's checksums: computed from a copy of that commit's files.
        (
            Source(
                f"{_RECCON}/dailydialog_train.json",
                "sha256:b05bdc8363a57ecb6f8e7ab5f9e0eba227f0fe24cb9eb70d9e78f96e4a45457a",
            ),
            Source(
                f"{_RECCON}/dailydialog_valid.json",
                "sha256:e2fdbec102c2463ee86ccc2088d50fdcfe2eba5c6129bf6071476908bf453b1e",
            ),
            Source(
                f"{_RECCON}/dailydialog_test.json",
                "sha256:0356f0bd2eb8097ff983ff23d9cab5dced525406f3e633d4b24f925f4507c800",
            ),
        ),
        text.unchanged,
    ),
    "reman": Corpus(
        "text/emotion_cause/reman",
        "Kim and Klinger, 2018",
        "CC BY 4.0",
        # No checksum is known for the publisher's archive. These are computed from a copy of the
        # files in another public repository.
        (
            Source(
                f"{_REMAN}/reman-version1.0.xml",
                "sha256:264752fc2f6966b6a93cf0f1f65e4828074a5e5aa2d2c7687f5fb4caf5834745",
            ),
            Source(
                f"{_REMAN}/license.txt",
                "sha256:252f290d5e6807a936befe8ac53a26a0ad3d059da55cfff4aad107c3a348b072",
            ),
        ),
        text.unchanged,
    ),
    "conceptnet": Corpus(
        "text/conceptnet",
        "Speer, Chin and Havasi, 2017",
        "CC BY-SA 4.0",
        (
            Source(
                "https://s3.amazonaws.com/conceptnet/downloads/2019/edges/"
                "conceptnet-assertions-5.7.0.csv.gz",
                # Not the publisher's: several public projects record it, for 497,963,447 bytes.
                "sha256:accd65fe94038584295574ddc26e1500c1919c8c4532bf771811cafd0948af7e",
            ),
        ),
        None,
    ),
    "crema-d": Corpus(
        "speech/crema-d",
        "Cao et al., 2014",
        "ODbL 1.0, contents DbCL 1.0; the authors ask users to fill in the form linked at "
        f"https://github.com/{crema_d.REPOSITORY}",
        (
            Source(
                f"{_GITHUB}/{crema_d.REPOSITORY}/{crema_d.COMMIT}/"
                "processedResults/tabulatedVotes.csv",
                # Recorded for this commit by Amal-David/icml-2026-cocoemo-repro, among others.
                "sha256:774d9d759cb5caf2542758a39eca8c0f1d2777f9987ff5d5adf8066d192f377b",
            ),
            # There is no archive of the clips. TensorFlow Datasets lists a checksum for each.
            Source(
                "https://storage.googleapis.com/tfds-data/manual_checksums/crema_d.txt",
                # tensorflow/datasets@b5b3b54, tensorflow_datasets/url_checksums/crema_d.txt
                "sha256:66b5d959dcee997321baf9080c80022a6937279419446db3a9d4827d839b0abb",
            ),
            Source(
                f"{_GITHUB}/{crema_d.REPOSITORY}/{crema_d.COMMIT}/VideoDemographics.csv",
                "sha256:e33ddc8b60bedf98541735801127cbb67098b5957271adbdd5dea8a44294eec3",
            ),
        ),
        crema_d.arrange,
        crema_d.clips,
    ),
    "ravdess": Corpus(
        "speech/ravdess",
        "Livingstone and Russo, 2018",
        "CC BY-NC-SA 4.0 (not for commercial use)",
        (
            Source(
                "https://zenodo.org/records/1188976/files/Audio_Speech_Actors_01-24.zip",
                "md5:bc696df654c87fed845eb13823edef8a",  # Zenodo's, as public projects quote it
            ),
        ),
        acted.ravdess,
    ),
    "emodb": Corpus(
        "speech/emodb",
        "Burkhardt et al., 2005",
        "CC0 1.0 in the archive, CC BY 4.0 on its Zenodo record",
        (
            Source(
                "https://zenodo.org/records/7447302/files/emodb.zip",
                "md5:9d21362dbc5676ef3ab4745d83ced0db",  # Zenodo's, as public projects quote it
            ),
        ),
        acted.emodb,
    ),
    "librispeech": Corpus(
        "speech/librispeech-sample",
        "Panayotov et al., 2015",
        "CC BY 4.0",
        (_LIBRISPEECH,),
        librispeech.arrange,
    ),
    "noise": Corpus(
        "speech/noise",
        "Warden, 2018 (Speech Commands); Panayotov et al., 2015 (LibriSpeech)",
        "CC BY 4.0",
        (replace(_SPEECH_COMMANDS, members=(surroundings.BACKGROUNDS,)), _LIBRISPEECH),
        surroundings.noise,
    ),
    "lone-words": Corpus(
        "speech/lone-words",
        "Warden, 2018 (Speech Commands)",
        "CC BY 4.0",
        (_SPEECH_COMMANDS,),
        everyday.lone_words,
    ),
    "speechocean-children": Corpus(
        "speech/speechocean-children",
        "Zhang et al., 2021 (speechocean762)",
        "CC BY 4.0",
        (
            Source(
                "https://www.openslr.org/resources/101/speechocean762.tar.gz",
                # Not the publisher's: several public projects record it, for 520,810,923 bytes.
                "sha256:876c34b828c2ebcc35ba2ff1ba5947d50e6b0162fc4a4af91db0942422b3bdd5",
            ),
        ),
        everyday.children,
    ),
    "rir": Corpus(
        "speech/rir",
        "Jeub, Schäfer and Vary, 2009",
        "MIT",
        (
            Source(
                "https://www.iks.rwth-aachen.de/fileadmin/user_upload/downloads/forschung/"
                "tools-downloads/air_database_release_1_4.zip",
                # Not the publisher's: one public project records it, for the 202,650,373 bytes at
                # this address. An older archive of the same name has another, and no licence.
                "sha256:d2fd52767505c402e8aed9299dcd046493c8254cfab2f769fcf480dc7c616a5f",
                members=(surroundings.ROOM_LICENCE, *surroundings.ROOMS.values()),
            ),
        ),
        surroundings.rooms,
    ),
}
