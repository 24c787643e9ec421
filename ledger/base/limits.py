"""Every size limit, in one place. Sizes are bytes unless the name says otherwise."""

MIB = 1 << 20

ENTRY = 65_535  # a tile's entry bundle gives each entry a 16-bit length
PAYLOAD = 48_000  # what still fits in an entry once it is base64 inside an envelope
NOTE = 256 * 1024  # a signed note, with room for 16 post-quantum cosignatures
NOTE_SIGNATURES = 100
WITNESSES_OF_A_CHECKPOINT = 64  # their lines and the log's own must fit in one note
WITNESSES_OF_A_LOG = 256  # that a copy takes in, over the log's whole life
WITNESS_ANSWER = 64 * 1024
EARLIER_LOG_KEYS = 8  # that also sign a checkpoint; some witnesses read only 10 KiB
COSIGNED_LINE = 16 * 1024  # one cosignature, with its checkpoint and its witness's key
COSIGNED_BUCKET = 32 * MIB
COSIGNED_INDEX = 16 * MIB  # enough for 100 million entries
WITNESS_REQUEST = 64 * 1024  # the longest proof, and a checkpoint with 16 post-quantum lines
POLICY = 256 * 1024  # a file of witnesses
TEXT_CHARACTERS = 2_000
ENVIRONMENT_CHARACTERS = 200
LINK_CHARACTERS = 2_000
TEXT_BLOB = 32 * 1024
MEASURED_VALUE = 1e24  # of a rerun or attestation; its ratio to any claim in ns stays finite
CLOCK_JUMP_DAYS = 366  # from one entry to the next, unless the writer confirms it
REQUEST = 32 * MIB  # events and their blobs, sent to a server

INPUT = 4096 * MIB  # one input file, after decompression
COMPRESSION_RATIO = 1_000  # applies past DOCUMENT; real exports reach 16
ZIP_RATIO = 200  # likewise, of a snapshot's zip; Deflate cannot go far past 1,000
DOCUMENT = 64 * MIB  # a JSON document or row that is read whole, and one line of text
JSON_WINDOW = 256 * 1024  # characters; an object or list that is longer is kept on disk
JSON_CONTAINERS = 2_000_000  # in one document; each costs 70 bytes of memory however short
YAML_DOCUMENT = 4 * MIB
YAML_ALIAS_NODES = 100_000  # values that aliases may add to one document
NESTING = 64
BENCHMARK_CASES = 10_000  # in one run of GPU MODE's harness; real ones have up to 18
SPEC_CHARACTERS = 4_000  # the line that gives one such case its sizes

SUBMISSION = 16 * MIB  # an author's signed file
SUBMISSION_UNPACKED = 64 * MIB  # decompressed, counting a file each time that it is named
SUBMITTED_FILES = 1_000
SUBMITTED_RUNS = 10_000
SUBMITTED_MANIFESTS = 50_000

LONGEST_ERROR = 2_000  # characters that a server says of bad input, which it may quote
