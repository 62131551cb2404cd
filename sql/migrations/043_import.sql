-- One row of an import. contacts: {channel: address}. platform: that of the push device, if there is one.
CREATE TYPE import_row AS (
    "row" bigint, recipient text, locale text, time_zone text, contacts jsonb, platform text, groups text[], attributes jsonb
);

CREATE TYPE import_note AS ("row" bigint, outcome text, cause text);
