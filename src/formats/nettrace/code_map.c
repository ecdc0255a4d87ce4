#include "formats/nettrace/code_map.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>
#include <yajl/yajl_tree.h>

#include "formats/nettrace/extents.h"
#include "support/text.h"

struct mapping {
	uint64_t id, metadata_id, file_offset;
	uint32_t path;
};

/** Where the code of an ELF file is. */
struct elf_notes {
	uint32_t build_id, debug_link;
	uint64_t address, offset;
	bool has_layout;
};

struct method {
	uint64_t module_id;
	uint32_t name;
};

struct epoch {
	uint32_t pid, process;
	double time;
};

struct clew_code_map {
	struct clew_profile *profile;
	CLEW_VECTOR(struct mapping) mappings;
	CLEW_VECTOR(struct elf_notes) notes; /**< From 1. */
	CLEW_VECTOR(struct method) methods;
	CLEW_VECTOR(struct epoch) epochs;
	/* Symbols belong to mapping ids and the rest to pids. A managed module is a point at its id. */
	clew_extents mapping_ranges, symbols, method_ranges, managed_modules;
	struct clew_table note_ids, processes; /**< The latter by pid: the newest. */
	clew_buffer text;
	bool is_from_record_trace;
};

struct clew_code_map *clew_code_map_create(struct clew_profile *profile)
{
	struct clew_code_map *map = CLEW_NEW(struct clew_code_map);
	map->profile = profile;
	CLEW_PUSH(&map->notes, { 0 });
	return map;
}

void clew_code_map_destroy(struct clew_code_map *map)
{
	CLEW_RELEASE(&map->mappings);
	CLEW_RELEASE(&map->notes);
	CLEW_RELEASE(&map->methods);
	CLEW_RELEASE(&map->epochs);
	CLEW_RELEASE(&map->mapping_ranges);
	CLEW_RELEASE(&map->symbols);
	CLEW_RELEASE(&map->method_ranges);
	CLEW_RELEASE(&map->managed_modules);
	CLEW_RELEASE(&map->text);
	clew_table_cleanup(&map->note_ids);
	clew_table_cleanup(&map->processes);
	free(map);
}

static uint32_t intern(struct clew_code_map *map, struct clew_string text)
{
	return clew_strings_add(&map->profile->strings, text.text, text.length);
}

static uint32_t add_process(struct clew_code_map *map, uint32_t pid, double time)
{
	CLEW_AUTO(free) char *name = clew_format("Process(%" PRIu32 ")", pid);
	struct clew_process process = { .pid = pid, .name = clew_profile_string(map->profile, name) };
	uint32_t id = clew_profile_add_process(map->profile, process);
	clew_table_set(&map->processes, pid, id);
	CLEW_PUSH(&map->epochs, { pid, id, time });
	return id;
}

static struct clew_process *present_process(struct clew_code_map *map, uint32_t pid)
{
	uint32_t id = clew_table_get(&map->processes, pid);
	id = id ? id : add_process(map, pid, -INFINITY);
	return &map->profile->processes.items[id];
}

static void read_existing_process(struct clew_code_map *map, uint32_t pid, double time CLEW_UNUSED,
				  struct clew_reader *r)
{
	clew_read_uleb(r); // Its pid inside its namespace.
	present_process(map, pid)->name = intern(map, clew_read_text16(r));
}

static void read_new_process(struct clew_code_map *map, uint32_t pid, double time, struct clew_reader *r)
{
	add_process(map, pid, time);
	read_existing_process(map, pid, time, r);
}

static void read_mapping(struct clew_code_map *map, uint32_t pid, double time, struct clew_reader *r)
{
	struct mapping mapping = { .id = clew_read_uleb(r) };
	uint64_t start = clew_read_uleb(r), end = clew_read_uleb(r);
	mapping.file_offset = clew_read_uleb(r);
	mapping.path = intern(map, clew_read_text16(r));
	mapping.metadata_id = clew_read_uleb(r);
	map->is_from_record_trace |= clew_reader_left(r) != 0;
	if (end <= start)
		return;
	CLEW_PUSH(&map->mapping_ranges,
		  { pid, start, end - 1, time, .value = (uint32_t)map->mappings.count });
	CLEW_PUSH(&map->mappings, mapping);
}

static void read_symbol(struct clew_code_map *map, uint32_t pid CLEW_UNUSED, double time CLEW_UNUSED,
			struct clew_reader *r)
{
	clew_read_uleb(r); // Its id.
	struct clew_extent symbol = { .owner = clew_read_uleb(r) };
	symbol.start = clew_read_uleb(r);
	symbol.last = clew_read_uleb(r);
	symbol.value = intern(map, clew_read_text16(r));
	// Where the kernel hides its addresses, record-trace writes one symbol over all of them.
	if (symbol.last - symbol.start < INT64_MAX)
		CLEW_PUSH(&map->symbols, symbol);
}

static const char *member(yajl_val object, const char *key)
{
	yajl_val value = yajl_tree_get(object, (const char *[]){ key, NULL }, yajl_t_string);
	return value ? value->u.string : "";
}

static void read_mapping_metadata(struct clew_code_map *map, uint32_t pid CLEW_UNUSED,
				  double time CLEW_UNUSED, struct clew_reader *r)
{
	uint64_t id = clew_read_uleb(r);
	struct clew_string json = clew_read_text16(r);
	map->text.count = 0;
	clew_put(&map->text, json.text, json.length);
	yajl_val tree = yajl_tree_parse(clew_buffer_text(&map->text), NULL, 0);
	clew_table_set(&map->note_ids, id, (uint32_t)map->notes.count);
	CLEW_PUSH(&map->notes,
		  {
			  .build_id = clew_profile_string(map->profile, member(tree, "build_id")),
			  .debug_link = clew_profile_string(map->profile, member(tree, "debug_link")),
			  .address = strtoull(member(tree, "p_vaddr"), NULL, 0),
			  .offset = strtoull(member(tree, "p_offset"), NULL, 0),
			  .has_layout = *member(tree, "p_vaddr"),
		  });
	yajl_tree_free(tree);
}

/** The base name of a Windows or Unix path, less the extension of a .NET program. */
static uint32_t intern_stem(struct clew_code_map *map, const char *path, size_t length)
{
	const char *end = path + length, *start = end;
	while (start > path && start[-1] != '/' && start[-1] != '\\')
		start--;
	size_t extension = strlen(".dll");
	if ((size_t)(end - start) > extension && (!strncasecmp(end - extension, ".dll", extension) ||
						  !strncasecmp(end - extension, ".exe", extension)))
		end -= extension;
	return intern(map, (struct clew_string){ start, (size_t)(end - start) });
}

static const char *read_utf16(struct clew_code_map *map, struct clew_reader *r)
{
	map->text.count = 0;
	clew_read_utf16(r, &map->text);
	return clew_buffer_text(&map->text);
}

static void read_command_line(struct clew_code_map *map, uint32_t pid, double time CLEW_UNUSED,
			      struct clew_reader *r)
{
	const char *command = read_utf16(map, r);
	bool is_quoted = *command == '"';
	if (!*command)
		return;
	struct clew_process *process = present_process(map, pid);
	process->arguments = clew_profile_string(map->profile, command);
	process->name =
		intern_stem(map, command + is_quoted, strcspn(command + is_quoted, is_quoted ? "\"" : " "));
}

static void read_managed_module(struct clew_code_map *map, uint32_t pid, double time, struct clew_reader *r)
{
	uint64_t id = clew_read_u64(r);
	clew_read_bytes(r, sizeof(uint64_t) + 2 * sizeof(uint32_t)); // The assembly, flags and a spare word.
	const char *path = read_utf16(map, r);
	CLEW_PUSH(&map->managed_modules,
		  { pid, id, id, time, .value = intern_stem(map, path, strlen(path)) });
}

static void read_method(struct clew_code_map *map, uint32_t pid, double time, struct clew_reader *r)
{
	clew_read_u64(r); // Its id.
	struct method method = { .module_id = clew_read_u64(r) };
	uint64_t start = clew_read_u64(r), size = clew_read_u32(r);
	clew_read_u64(r); // A token and flags.
	clew_buffer *name = &map->text;
	read_utf16(map, r);
	clew_put_byte(name, '.');
	clew_read_utf16(r, name);
	size_t signature = name->count;
	clew_read_utf16(r, name);
	const char *parameters = strchrnul(clew_buffer_text(name) + signature, '(');
	memmove(name->items + signature, parameters, strlen(parameters) + 1);
	method.name = clew_profile_string(map->profile, name->items);
	if (!size)
		return;
	CLEW_PUSH(&map->method_ranges,
		  { pid, start, start + size - 1, time, .value = (uint32_t)map->methods.count });
	CLEW_PUSH(&map->methods, method);
}

clew_code_event_reader *clew_code_map_reader(const struct clew_event_type *type)
{
	static const struct {
		const char *provider;
		uint32_t id;
		clew_code_event_reader *read;
	} readers[] = {
		{ UNIVERSAL_SYSTEM, SYSTEM_EXISTING_PROCESS, read_existing_process },
		{ UNIVERSAL_SYSTEM, SYSTEM_PROCESS_CREATE, read_new_process },
		{ UNIVERSAL_SYSTEM, SYSTEM_MAPPING, read_mapping },
		{ UNIVERSAL_SYSTEM, SYSTEM_SYMBOL, read_symbol },
		{ UNIVERSAL_SYSTEM, SYSTEM_MAPPING_METADATA, read_mapping_metadata },
		{ DOTNET_EVENT_PIPE, DOTNET_PROCESS_INFO, read_command_line },
		{ DOTNET_RUNTIME, DOTNET_METHOD_LOAD, read_method },
		{ DOTNET_RUNTIME, DOTNET_METHOD_UNLOAD, read_method },
		{ DOTNET_RUNDOWN, DOTNET_METHOD_LOAD, read_method },
		{ DOTNET_RUNDOWN, DOTNET_METHOD_UNLOAD, read_method },
		{ DOTNET_RUNTIME, DOTNET_MODULE_LOAD, read_managed_module },
		{ DOTNET_RUNTIME, DOTNET_MODULE_UNLOAD, read_managed_module },
		{ DOTNET_RUNDOWN, DOTNET_MODULE_AT_START, read_managed_module },
		{ DOTNET_RUNDOWN, DOTNET_MODULE_AT_END, read_managed_module },
	};
	for (size_t i = 0; i < CLEW_COUNT(readers); i++) {
		if (type->id == readers[i].id && strcmp(type->provider, readers[i].provider) == 0)
			return readers[i].read;
	}
	return NULL;
}

/** An epoch with a process goes before one without at the same time. */
static int compare_epochs(const void *left, const void *right)
{
	const struct epoch *a = left, *b = right;
	if (a->pid != b->pid)
		return CLEW_COMPARE(a->pid, b->pid);
	return a->time != b->time ? CLEW_COMPARE(a->time, b->time)
				  : CLEW_COMPARE(a->process - 1, b->process - 1);
}

void clew_code_map_add_pid(struct clew_code_map *map, uint32_t pid)
{
	present_process(map, pid);
}

void clew_code_map_seal(struct clew_code_map *map)
{
	clew_extents_sort(&map->mapping_ranges);
	clew_extents_sort(&map->symbols);
	clew_extents_sort(&map->method_ranges);
	clew_extents_sort(&map->managed_modules);
	for (size_t i = 0; i < map->mapping_ranges.count; i++) {
		const struct clew_extent *mapping = &map->mapping_ranges.items[i];
		if (clew_extents_overlap_at(&map->mapping_ranges, i))
			CLEW_PUSH(&map->epochs, { (uint32_t)mapping->owner, 0, mapping->time });
	}
	CLEW_SORT(&map->epochs, compare_epochs);
	for (size_t i = 0; i < map->epochs.count; i++) {
		struct epoch *epoch = &map->epochs.items[i];
		bool is_first = !i || epoch[-1].pid != epoch->pid;
		if (!epoch->process)
			epoch->process =
				is_first ? clew_table_get(&map->processes, epoch->pid) : epoch[-1].process;
		if (is_first)
			epoch->time = -INFINITY;
	}
}

struct clew_epoch clew_code_map_epoch(const struct clew_code_map *map, uint32_t pid, double time)
{
	size_t first = pid ? CLEW_UPPER_BOUND(map->epochs.items, map->epochs.count, pid, pid - 1) : 0;
	size_t end = CLEW_UPPER_BOUND(map->epochs.items, map->epochs.count, pid, pid);
	size_t index = first + CLEW_UPPER_BOUND(map->epochs.items + first, end - first, time, time) - 1;
	return (struct clew_epoch){ (uint32_t)index, map->epochs.items[index].process };
}

static uint32_t managed_frame(struct clew_code_map *map, uint32_t module_name, uint32_t name)
{
	struct clew_module module = {
		.path = module_name ? module_name : clew_profile_string(map->profile, "ManagedModule"),
		.kind = CLEW_MODULE_GENERATED,
	};
	struct clew_function function = { clew_profile_module(map->profile, module), .name = name };
	return clew_profile_frame(map->profile, (struct clew_frame){ .function = clew_profile_function(
									     map->profile, function) });
}

/** Splits "TYPE [MODULE] METHOD[TIER]", the .NET runtime's name for its code. Returns 0 for other text. */
static uint32_t jitted_frame(struct clew_code_map *map, const char *symbol)
{
	const char *module = strstr(symbol, " ["), *tier = strrchr(symbol, '[');
	const char *module_end = module ? strchr(module, ']') : NULL;
	// The type may hold a module too, as in "class [System.Runtime]System.String".
	while (module_end && module_end[1] != ' ')
		module_end = (module = strstr(module_end, " [")) ? strchr(module, ']') : NULL;
	if (!module_end || tier <= module_end + 2 || !clew_ends_with(symbol, "]"))
		return 0;
	const char *method = module_end + 2;
	module += 2;
	return managed_frame(map, intern(map, (struct clew_string){ module, (size_t)(module_end - module) }),
			     intern(map, (struct clew_string){ method, (size_t)(tier - method) }));
}

static uint32_t native_frame(struct clew_code_map *map, const struct clew_extent *range, uint64_t address,
			     uint32_t name)
{
	const struct mapping *mapping = &map->mappings.items[range->value];
	const struct elf_notes *notes =
		&map->notes.items[clew_table_get(&map->note_ids, mapping->metadata_id)];
	const char *path = clew_profile_text(map->profile, mapping->path);
	struct clew_module module = { mapping->path, notes->build_id, notes->debug_link,
				      .kind = CLEW_MODULE_NATIVE };
	struct clew_frame frame = { 0 };
	if (strcmp(path, "vmlinux") == 0) {
		module.kind = CLEW_MODULE_KERNEL;
	} else if (notes->has_layout) {
		uint64_t bias = notes->address - notes->offset + mapping->file_offset - range->start;
		module.start = notes->address;
		module.end = range->last + 1 + bias;
		module.file_offset = notes->offset;
		frame.address = address + bias;
	}
	struct clew_function function = { clew_profile_module(map->profile, module), .name = name };
	frame.function = clew_profile_function(map->profile, function);
	return clew_profile_frame(map->profile, frame);
}

uint32_t clew_code_map_frame(struct clew_code_map *map, uint32_t epoch_id, uint64_t address)
{
	const struct epoch *epoch = &map->epochs.items[epoch_id];
	const struct clew_extent *mapping =
		clew_extents_find(&map->mapping_ranges, epoch->pid, address, epoch->time);
	const struct clew_extent *symbol =
		mapping ? clew_extents_find(&map->symbols, map->mappings.items[mapping->value].id, address, 0)
			: NULL;
	if (symbol) {
		const struct mapping *owner = &map->mappings.items[mapping->value];
		const char *path = clew_profile_text(map->profile, owner->path);
		bool may_be_managed = !*path || clew_starts_with(path, "/memfd:doublemapper") ||
				      clew_ends_with(path, ".dll");
		uint32_t frame = may_be_managed
					 ? jitted_frame(map, clew_profile_text(map->profile, symbol->value))
					 : 0;
		return frame ? frame : native_frame(map, mapping, address, symbol->value);
	}
	const struct clew_extent *range =
		clew_extents_find(&map->method_ranges, epoch->pid, address, epoch->time);
	if (range) {
		const struct method *method = &map->methods.items[range->value];
		const struct clew_extent *module =
			clew_extents_find(&map->managed_modules, epoch->pid, method->module_id, range->time);
		return managed_frame(map, module ? module->value : 0, method->name);
	}
	return mapping ? native_frame(map, mapping, address, 0)
		       : clew_profile_frame(map->profile, (struct clew_frame){ .address = address });
}

bool clew_code_map_is_from_record_trace(const struct clew_code_map *map)
{
	return map->is_from_record_trace;
}
