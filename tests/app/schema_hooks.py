"""Loaded by Schemathesis: points generated requests at real records, and every destination at the test's own port."""

import json
import os
import zlib

import schemathesis

GIVEN = json.loads(os.environ["TEST_RECORDS"])
schemathesis.serializer.alias("application/hl7-v2", "text/plain")


@schemathesis.hook
def before_call(context, case, kwargs):
    if isinstance(case.body, dict):
        case.body |= {name: value for name, value in GIVEN["address"].items() if name in case.body}
    for name, value in (case.path_parameters or {}).items():
        real = GIVEN["records"].get(f"{case.path.split('/')[2]}.{name}")
        if real and (value == "0" or zlib.crc32(ascii(value).encode()) % 4):
            case.path_parameters[name] = real
