/* The numbers of the .nettrace container, of its Universal providers and of our own. */
#ifndef CLEW_FORMATS_NETTRACE_LAYOUT_H
#define CLEW_FORMATS_NETTRACE_LAYOUT_H

#define NETTRACE_MAGIC "Nettrace"
#define UNIVERSAL_SYSTEM "Universal.System"
#define UNIVERSAL_EVENTS "Universal.Events"
#define UNIVERSAL_SWITCH "cswitch"
#define OWN_PROVIDER "Stackclew"
#define OWN_SAMPLE_PROVIDER "Stackclew.Events"
#define DOTNET_RUNTIME "Microsoft-Windows-DotNETRuntime"
#define DOTNET_RUNDOWN "Microsoft-Windows-DotNETRuntimeRundown"
#define DOTNET_EVENT_PIPE "Microsoft-DotNETCore-EventPipe"
#define DOTNET_SAMPLER "Microsoft-DotNETCore-SampleProfiler"

enum {
	NETTRACE_VERSION = 6,
	NETTRACE_OLD_VERSION = 4, /**< And 5, which has the same header. */
	NETTRACE_BLOCK_SIZE_BITS = 24,
	NETTRACE_EVENT_HEADER_SIZE = 20,
	NETTRACE_COMPRESSED_ROWS = 1,
	NETTRACE_FORGET_THREADS = 1,
	NETTRACE_FORGET_METADATA = 2,
	OWN_FORMAT_VERSION = 1,
};

enum nettrace_block {
	BLOCK_END,
	BLOCK_TRACE,
	BLOCK_EVENT,
	BLOCK_METADATA,
	BLOCK_SEQUENCE_POINT,
	BLOCK_STACK,
	BLOCK_THREAD,
	BLOCK_REMOVE_THREAD,
	BLOCK_LABELS,
	BLOCK_UNKNOWN,
};

/** Which items a compressed row has. */
enum {
	ROW_METADATA = 0x01,
	ROW_SEQUENCE = 0x02,
	ROW_THREAD = 0x04,
	ROW_STACK = 0x08,
	ROW_LABELS = 0x10, /**< Before version 6, an activity id. */
	ROW_RELATED_ACTIVITY = 0x20,
	ROW_SORTED = 0x40,
	ROW_SIZE = 0x80,
};

enum {
	THREAD_NAME = 1,
	THREAD_PID,
	THREAD_TID,
	THREAD_KEY_VALUE,
};

enum nettrace_type {
	TYPE_STRUCT = 1,
	TYPE_BOOL32 = 3,
	TYPE_UTF16_UNIT,
	TYPE_I8,
	TYPE_U8,
	TYPE_I16,
	TYPE_U16,
	TYPE_I32,
	TYPE_U32,
	TYPE_I64,
	TYPE_U64,
	TYPE_FLOAT,
	TYPE_DOUBLE,
	TYPE_DECIMAL,
	TYPE_DATE,
	TYPE_GUID,
	TYPE_UTF16_TEXT,
	TYPE_ARRAY,
	TYPE_SIGNED_VARINT,
	TYPE_VARINT,
	TYPE_FIXED_ARRAY,
	TYPE_UTF8_UNIT,
	TYPE_RELATIVE_ARRAY,
	TYPE_LOCATED_ARRAY,
	TYPE_BOOL8,
};

/** The event ids of Universal.System. */
enum {
	SYSTEM_EXISTING_PROCESS,
	SYSTEM_PROCESS_CREATE,
	SYSTEM_PROCESS_EXIT,
	SYSTEM_MAPPING,
	SYSTEM_SYMBOL,
	SYSTEM_MAPPING_METADATA,
};

/** Event ids of the .NET runtime. Its rundown uses those of methods for the start and end of a trace. */
enum {
	DOTNET_SAMPLE = 0,
	DOTNET_PROCESS_INFO = 1,
	DOTNET_METHOD_LOAD = 143,
	DOTNET_METHOD_UNLOAD = 144,
	DOTNET_MODULE_LOAD = 152,
	DOTNET_MODULE_UNLOAD = 153,
	DOTNET_MODULE_AT_START = 153,
	DOTNET_MODULE_AT_END = 154,
};

/** The event ids of Stackclew. schema.c has their fields. */
enum {
	OWN_FORMAT = 1,
	OWN_METRIC,
	OWN_PROCESS = 4,
	OWN_THREAD,
	OWN_RETIRED_THREAD,
	OWN_REGION,
	OWN_VERDICT,
	OWN_SOURCE_FILE,
	OWN_FRAMES,
	OWN_OUTER_STACK,
	OWN_PROVENANCE,
	OWN_WARNING,
};

/** Which items a record of a Frames event has. */
enum {
	FRAME_ADDRESS = 0x01,
	FRAME_LINE = 0x02,
	FRAME_FUNCTION_RANGE = 0x04,
	FRAME_MODULE = 0x08,
	FRAME_INLINED = 0x10,
};

enum {
	METRIC_IS_SPAN = 1,
	METRIC_IS_SUMMED = 2,
	METRIC_HAS_FIELDS = 4, /**< They follow Value, which is exact: nanoseconds for a time. */
};

enum {
	PROVENANCE_HAS_VERDICTS = 1,
	PROVENANCE_GUESSED_VERDICTS = 2,
	PROVENANCE_EXCLUDES_KERNEL = 4,
};

#endif
