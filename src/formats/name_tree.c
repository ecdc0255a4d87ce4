#include "formats/name_tree.h"

#include "profile/names.h"
#include "support/text.h"

/** The node that a stack last had, and the thread's node under which that was. */
struct memo {
	uint32_t root, node;
};

struct builder {
	struct clew_name_tree *tree;
	const struct clew_profile *profile;
	unsigned flags;
	uint32_t *function_names, *thread_nodes;
	const double *thread_cpu;
	struct memo *memos;
	struct clew_profile *nodes; /**< Only for stacks, whose frames are names. */
	struct clew_table earlier_leaves;
	clew_u32_vector path;
	clew_buffer text, printable;
};

static uint32_t add_name(struct builder *builder, const char *text, uint32_t frame)
{
	builder->printable.count = 0;
	clew_put_printable(&builder->printable, text, strlen(text));
	if (!builder->printable.count)
		clew_put_byte(&builder->printable, '?');
	uint32_t name =
		clew_strings_add(&builder->tree->names, builder->printable.items, builder->printable.count);
	*CLEW_AT(&builder->tree->examples, name) = frame;
	builder->text.count = 0;
	return name;
}

static uint32_t name_of(struct builder *builder, uint32_t frame)
{
	uint32_t function = builder->profile->frames.items[frame].function;
	if (!builder->function_names[function]) {
		clew_put_full_name(&builder->text, builder->profile, function);
		const char *text = clew_buffer_text(&builder->text);
		builder->function_names[function] = add_name(
			builder, builder->flags & CLEW_NAMES_FULL ? text : clew_short_name(text), frame);
	}
	return builder->function_names[function];
}

static uint32_t child(struct builder *builder, uint32_t parent, uint32_t name)
{
	return clew_profile_stack(builder->nodes, parent, name);
}

static uint32_t thread_node(struct builder *builder, uint32_t thread)
{
	if (!thread || builder->thread_nodes[thread])
		return builder->thread_nodes[thread];
	uint32_t process = builder->profile->threads.items[thread].process, node = 0;
	if (process) {
		clew_put_process_name(&builder->text, builder->profile, process);
		node = child(builder, node, add_name(builder, clew_buffer_text(&builder->text), 0));
	}
	clew_put_thread_name(&builder->text, builder->profile, thread, builder->thread_cpu[thread]);
	node = child(builder, node, add_name(builder, clew_buffer_text(&builder->text), 0));
	return builder->thread_nodes[thread] = node;
}

static uint32_t walk(struct builder *builder, uint32_t root, uint32_t stack)
{
	const struct clew_stack *stacks = builder->profile->stacks.items;
	struct memo *memos = builder->memos;
	for (; stack && !(memos[stack].node && memos[stack].root == root); stack = stacks[stack].parent)
		CLEW_PUSH(&builder->path, stack);
	uint32_t node = stack ? memos[stack].node : root;
	while (builder->path.count) {
		stack = builder->path.items[--builder->path.count];
		node = child(builder, node, name_of(builder, stacks[stack].frame));
		memos[stack] = (struct memo){ root, node };
	}
	return node;
}

static uint32_t leaf_node(struct builder *builder, uint32_t root, uint32_t stack)
{
	if (!builder->memos[stack].node || builder->memos[stack].root == root)
		return walk(builder, root, stack);
	// Threads that take turns with one stack would walk it each time.
	uint64_t key = clew_pair(root, stack);
	struct clew_slot *slot = clew_table_probe(&builder->earlier_leaves, key);
	return slot->value ? slot->value
			   : clew_table_fill(&builder->earlier_leaves, slot, key, walk(builder, root, stack));
}

void clew_name_tree_build(struct clew_name_tree *tree, const struct clew_export *export, unsigned flags)
{
	const struct clew_profile *profile = export->profile;
	const struct clew_metric *metric = export->metric;
	*tree = (struct clew_name_tree){ .leaves = CLEW_NEW_ARRAY(uint32_t, metric->count) };

	CLEW_PUSH(&tree->examples, 0);
	struct builder builder = {
		tree,
		profile,
		flags,
		.function_names = CLEW_NEW_ARRAY(uint32_t, profile->functions.count),
		.thread_nodes = CLEW_NEW_ARRAY(uint32_t, profile->threads.count),
		.thread_cpu = export->thread_cpu,
		.memos = CLEW_NEW_ARRAY(struct memo, profile->stacks.count),
		.nodes = clew_profile_create(),
	};
	for (size_t i = 0; i < metric->count; i++) {
		uint32_t root = flags & CLEW_NAMES_THREADS ? thread_node(&builder, metric->threads[i]) : 0;
		tree->leaves[i] = leaf_node(&builder, root, metric->stacks[i]);
	}
	free(builder.function_names);
	free(builder.thread_nodes);
	free(builder.memos);
	tree->nodes.count = builder.nodes->stacks.count;
	tree->nodes.items = CLEW_TAKE(builder.nodes->stacks.items);
	clew_profile_destroy(builder.nodes);
	clew_table_cleanup(&builder.earlier_leaves);
	CLEW_RELEASE(&builder.path);
	CLEW_RELEASE(&builder.text);
	CLEW_RELEASE(&builder.printable);
}

void clew_name_tree_cleanup(struct clew_name_tree *tree)
{
	clew_strings_cleanup(&tree->names);
	CLEW_RELEASE(&tree->nodes);
	CLEW_RELEASE(&tree->examples);
	free(tree->leaves);
}
