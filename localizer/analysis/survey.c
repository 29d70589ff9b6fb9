#include "localizer/analysis/survey.h"

#define OUTSIDE 0 /* the vertex for all that is no element; it is its own root */

enum side {
	SIDE_IN,
	SIDE_OUT,
};

/* A point. */
struct gauge {
	point_id point;
	uint32_t to_go;
	tap_id tap;
	uint32_t before; /* vertices */
	uint32_t after;
	bool carried;
};

/* A row: packets at one gauge, or at a group of them. */
struct reading {
	uint32_t gauge; /* the first */
	uint32_t n_gauges;
	struct volume volume;
	bool has_bytes;
};

/* An element. The fields after `root` count only in the root of each cluster. */
struct vertex {
	element_id element;
	uint32_t to_go;
	uint32_t n_gauges[2]; /* by side */
	uint32_t gauge[2];    /* the only one, where there is one */
	uint64_t crossed[2];  /* by the side from which that was shown */
	bool reachable;

	uint32_t root;
	struct volume volume[2];
	bool lacks_bytes;
	tap_id unchecked[2]; /* a tap on this side with nothing measured beyond it */
	uint32_t balance;
};

struct survey {
	const struct fabric *fabric;
	bool links_only;
	ARRAY(struct gauge) gauges;
	ARRAY(struct reading) readings;
	ARRAY(struct vertex) vertices;

	/* Sparse sets: an entry counts only if the item that it names points back. */
	uint32_t *gauge_of;  /* by point */
	uint32_t *vertex_of; /* by element */

	id_list per_level;
};

struct survey *survey_create(const struct fabric *fabric)
{
	struct survey *survey = mem_zeroed(1, sizeof *survey);

	survey->fabric = fabric;
	survey->gauge_of = mem_zeroed(fabric_point_count(fabric), sizeof *survey->gauge_of);
	survey->vertex_of = mem_zeroed(fabric_element_count(fabric), sizeof *survey->vertex_of);
	return survey;
}

void survey_destroy(struct survey *survey)
{
	if (!survey)
		return;
	array_free(&survey->gauges);
	array_free(&survey->readings);
	array_free(&survey->vertices);
	array_free(&survey->per_level);
	free(survey->gauge_of);
	free(survey->vertex_of);
	free(survey);
}

static uint32_t add_vertex(struct survey *survey, element_id element)
{
	uint32_t number = (uint32_t)survey->vertices.n;

	array_push(&survey->vertices, (struct vertex){.element = element,
	                                              .root = number,
	                                              .unchecked = {ID_NONE, ID_NONE},
	                                              .balance = ID_NONE});
	return number;
}

void survey_begin(struct survey *survey, bool links_only)
{
	survey->links_only = links_only;
	survey->gauges.n = survey->readings.n = survey->vertices.n = 0;
	add_vertex(survey, ID_NONE);
}

static uint32_t vertex_for(struct survey *survey, element_id element)
{
	if (element == ID_NONE || (survey->links_only && !element_is_link(survey->fabric, element)))
		return OUTSIDE;

	uint32_t *number = &survey->vertex_of[element];

	if (*number >= survey->vertices.n || survey->vertices.at[*number].element != element)
		*number = add_vertex(survey, element);
	return *number;
}

static struct gauge *gauge_at(const struct survey *survey, point_id point)
{
	uint32_t number = survey->gauge_of[point];

	if (number >= survey->gauges.n || survey->gauges.at[number].point != point)
		return NULL;
	return &survey->gauges.at[number];
}

/* The vertex that has this gauge on the given side. */
static struct vertex *vertex_with(const struct survey *survey, const struct gauge *gauge,
                                  enum side side)
{
	return &survey->vertices.at[side == SIDE_IN ? gauge->after : gauge->before];
}

void survey_add_point(struct survey *survey, point_id point, uint32_t to_go, tap_id tap)
{
	if (gauge_at(survey, point))
		return;

	struct gauge gauge = {point, to_go, tap};

	gauge.before = vertex_for(survey, element_before(survey->fabric, point));
	gauge.after = vertex_for(survey, element_after(survey->fabric, point));
	survey->gauge_of[point] = (uint32_t)survey->gauges.n;
	array_push(&survey->gauges, gauge);

	for (enum side side = SIDE_IN; side <= SIDE_OUT; side++) {
		vertex_with(survey, &gauge, side)->n_gauges[side]++;
		vertex_with(survey, &gauge, side)->gauge[side] = survey->gauge_of[point];
	}
	vertex_with(survey, &gauge, SIDE_IN)->to_go = to_go;
}

void survey_set_tap(struct survey *survey, point_id point, tap_id tap)
{
	struct gauge *gauge = gauge_at(survey, point);

	if (gauge)
		gauge->tap = tap;
}

/* Union and find. */

static uint32_t root_of(const struct survey *survey, uint32_t number)
{
	struct vertex *vertices = survey->vertices.at;

	while (vertices[number].root != number) {
		vertices[number].root = vertices[vertices[number].root].root;
		number = vertices[number].root;
	}
	return number;
}

static void join(struct survey *survey, uint32_t a, uint32_t b)
{
	a = root_of(survey, a);
	b = root_of(survey, b);
	survey->vertices.at[MAX(a, b)].root = MIN(a, b);
}

/* The cluster that has this gauge on the given side. */
static struct vertex *cluster_with(const struct survey *survey, const struct gauge *gauge,
                                   enum side side)
{
	return &survey->vertices
	                .at[root_of(survey, side == SIDE_IN ? gauge->after : gauge->before)];
}

static bool is_open(const struct survey *survey, const struct vertex *cluster)
{
	return cluster == &survey->vertices.at[OUTSIDE];
}

static bool cuts(const struct survey *survey, const struct gauge *gauge)
{
	return root_of(survey, gauge->before) != root_of(survey, gauge->after);
}

bool survey_add_row(struct survey *survey, const struct census_row *row)
{
	bool counted = row->kind == ROW_COUNTED;
	struct reading reading = {.has_bytes = row->row->has_bytes || !counted};

	for (uint32_t i = 0; i < row->row->n_points; i++) {
		struct gauge *gauge = gauge_at(survey, row->points[i]);

		if (!gauge)
			continue;
		if (reading.n_gauges++ == 0)
			reading.gauge = survey->gauge_of[gauge->point];
		if (!counted)
			continue;

		/* A group is one gauge: what lies on each side of it cannot be told apart. */
		join(survey, gauge->before, survey->gauges.at[reading.gauge].before);
		join(survey, gauge->after, survey->gauges.at[reading.gauge].after);
		gauge->carried = true;
	}
	if (reading.n_gauges == 0)
		return false;

	reading.volume = counted ? (struct volume){row->row->packets, row->row->bytes, 0}
	                         : (struct volume){.uncoloured = row->row->packets};
	array_push(&survey->readings, reading);
	return true;
}

/* What each element carried. */

/* Follows a reading into the cluster on whose `side` it lies, for as long as there is one way. */
static void follow(struct survey *survey, const struct reading *reading, enum side side)
{
	const struct gauge *gauge = &survey->gauges.at[reading->gauge];

	do {
		struct vertex *vertex = vertex_with(survey, gauge, side);

		if (vertex->element == ID_NONE)
			return;
		vertex->crossed[side] += reading->volume.packets;
		if (vertex->n_gauges[!side] != 1)
			return;
		gauge = &survey->gauges.at[vertex->gauge[!side]];
	} while (gauge->tap == ID_NONE);
}

static uint64_t add_up(struct survey *survey)
{
	uint64_t entered = 0;

	array_for_each (reading, &survey->readings) {
		const struct gauge *gauge = &survey->gauges.at[reading->gauge];

		if (!cuts(survey, gauge))
			continue;
		for (enum side side = SIDE_IN; side <= SIDE_OUT; side++) {
			struct vertex *cluster = cluster_with(survey, gauge, side);

			volume_add(&cluster->volume[side], reading->volume);
			cluster->lacks_bytes |= !reading->has_bytes;
			if (reading->n_gauges == 1 && !is_open(survey, cluster))
				follow(survey, reading, side);
		}
		if (is_open(survey, cluster_with(survey, gauge, SIDE_OUT)))
			entered += reading->volume.packets;
	}
	return entered;
}

/* An element that lies only behind gauges which counted nothing cannot have lost anything. */
static void find_reachable(struct survey *survey)
{
	survey->vertices.at[OUTSIDE].reachable = true;
	for (bool changed = true; changed;) {
		changed = false;
		array_for_each (gauge, &survey->gauges) {
			struct vertex *after = vertex_with(survey, gauge, SIDE_IN);
			bool passed =
				gauge->carried || (gauge->tap == ID_NONE &&
			                           vertex_with(survey, gauge, SIDE_OUT)->reachable);

			changed |= passed && !after->reachable;
			after->reachable |= passed;
		}
	}
}

static void find_unchecked_taps(struct survey *survey)
{
	array_for_each (gauge, &survey->gauges)
		for (enum side side = SIDE_IN; side <= SIDE_OUT; side++)
			if (gauge->tap != ID_NONE &&
			    is_open(survey, cluster_with(survey, gauge, !side)))
				cluster_with(survey, gauge, side)->unchecked[side] = gauge->tap;
}

/* Writing the balances. */

static void add_unless(const struct survey *survey, const struct gauge *gauge, enum side side,
                       struct balance *balance)
{
	const struct vertex *beyond = cluster_with(survey, gauge, !side);

	if (!is_open(survey, beyond) && beyond->unchecked[side] != gauge->tap)
		return;
	/* A first tap that counts packets twice can feign the loss of half, and no more. */
	if (side == SIDE_IN && (!gauge->carried || balance_lost(balance) > balance->out.packets))
		return;

	for (uint32_t i = 0; i < balance->n_unless; i++)
		if (balance->unless[i] == gauge->tap)
			return;
	if (balance->n_unless < BALANCE_UNLESS_MAX)
		balance->unless[balance->n_unless++] = gauge->tap;
}

/* Gives the slices of the new balances their places in a list, and empties them for filling. */
static uint32_t place(struct slice *slice, size_t next)
{
	uint32_t end = (uint32_t)next + slice->n;

	*slice = (struct slice){(uint32_t)next, 0};
	return end;
}

/* Goes over members and edges twice: to count them for each balance, and then to write them. */
static void distribute(struct survey *survey, struct sheet *sheet, bool write)
{
	for (uint32_t i = 1; i < survey->vertices.n; i++) {
		const struct vertex *vertex = &survey->vertices.at[i];
		const struct vertex *cluster = &survey->vertices.at[root_of(survey, i)];
		uint64_t in = cluster->volume[SIDE_IN].packets;

		if (cluster->balance == ID_NONE || (!vertex->reachable && in > 0))
			continue;

		struct slice *members = &sheet->balances.at[cluster->balance].members;

		if (write)
			sheet->members.at[members->first + members->n] = (struct member){
				vertex->element, 1,
				MAX(vertex->crossed[SIDE_IN], vertex->crossed[SIDE_OUT])};
		members->n++;
	}

	array_for_each (gauge, &survey->gauges) {
		for (enum side side = SIDE_IN; side <= SIDE_OUT && cuts(survey, gauge); side++) {
			uint32_t number = cluster_with(survey, gauge, side)->balance;

			if (number == ID_NONE)
				continue;

			struct balance *balance = &sheet->balances.at[number];
			struct slice *edge = side == SIDE_IN ? &balance->entries : &balance->exits;

			if (write) {
				sheet->points.at[edge->first + edge->n] = gauge->point;
				add_unless(survey, gauge, side, balance);
			}
			edge->n++;
		}
	}
}

static int compare_members(const void *a, const void *b)
{
	return COMPARE(((const struct member *)a)->element, ((const struct member *)b)->element);
}

static uint32_t *level_of(const struct survey *survey, const struct member *member)
{
	return &survey->per_level.at[survey->vertices.at[survey->vertex_of[member->element]].to_go];
}

/* Members that are equally far from the destination are alternatives to one another. */
static void settle_members(struct survey *survey, struct sheet *sheet,
                           const struct balance *balance)
{
	if (balance->members.n == 1) {
		sheet->members.at[balance->members.first].crossed = balance->in.packets;
		return;
	}
	qsort(sheet->members.at + balance->members.first, balance->members.n, sizeof(struct member),
	      compare_members);
	if (balance->is_total || survey->links_only)
		return;

	array_reserve(&survey->per_level, survey->gauges.n);
	slice_for_each (member, &sheet->members, balance->members)
		*level_of(survey, member) = 0;
	slice_for_each (member, &sheet->members, balance->members)
		++*level_of(survey, member);
	slice_for_each (member, &sheet->members, balance->members)
		member->share = 1 / (float)*level_of(survey, member);
}

static void write_stage(const struct survey *survey, uint32_t to_go, struct sheet *sheet)
{
	const struct gauge *first = NULL;
	size_t before = sheet->steps.n;
	uint32_t n_gauges = 0;

	array_for_each (gauge, &survey->gauges) {
		if (gauge->to_go != to_go)
			continue;
		if (gauge->tap == ID_NONE) /* a part of a stage would read as a loss */
			return;
		first = first ? first : gauge;
		n_gauges++;
	}
	array_for_each (reading, &survey->readings) {
		const struct gauge *gauge = &survey->gauges.at[reading->gauge];

		if (gauge->to_go == to_go && reading->volume.packets > 0)
			array_push(&sheet->steps,
			           (struct step){to_go, gauge->point, reading->n_gauges,
			                         reading->volume.packets});
	}
	if (first && sheet->steps.n == before)
		array_push(&sheet->steps, (struct step){to_go, first->point, n_gauges, 0});
}

/* The flow's counts at each stage of its way that is measured in full. */
static struct slice write_trail(const struct survey *survey, struct sheet *sheet)
{
	uint32_t first = (uint32_t)sheet->steps.n;
	uint32_t stages = 0;

	array_for_each (gauge, &survey->gauges)
		stages = MAX(stages, gauge->to_go + 1);
	while (stages-- > 0)
		write_stage(survey, stages, sheet);
	return (struct slice){first, (uint32_t)sheet->steps.n - first};
}

static void open_balances(struct survey *survey, const struct balance *model, struct sheet *sheet)
{
	for (uint32_t i = 1; i < survey->vertices.n; i++) {
		struct vertex *cluster = &survey->vertices.at[i];
		struct balance balance = *model;

		balance.in = cluster->volume[SIDE_IN];
		balance.out = cluster->volume[SIDE_OUT];
		balance.has_bytes = !cluster->lacks_bytes;
		if (cluster->root != i ||
		    !(model->is_total || balance.in.packets || balance.out.packets))
			continue;
		cluster->balance = (uint32_t)sheet->balances.n;
		array_push(&sheet->balances, balance);
	}
}

uint64_t survey_finish(struct survey *survey, const struct balance *model, struct sheet *sheet)
{
	struct slice added = {.first = (uint32_t)sheet->balances.n};

	array_for_each (gauge, &survey->gauges)
		if (gauge->tap == ID_NONE)
			join(survey, gauge->before, gauge->after);

	uint64_t entered = add_up(survey);

	find_reachable(survey);
	find_unchecked_taps(survey);
	open_balances(survey, model, sheet);
	added.n = (uint32_t)sheet->balances.n - added.first;

	distribute(survey, sheet, false);
	slice_for_each (balance, &sheet->balances, added) {
		sheet->members.n = place(&balance->members, sheet->members.n);
		sheet->points.n = place(&balance->entries, sheet->points.n);
		sheet->points.n = place(&balance->exits, sheet->points.n);
	}
	array_reserve(&sheet->members, sheet->members.n);
	array_reserve(&sheet->points, sheet->points.n);
	distribute(survey, sheet, true);

	slice_for_each (balance, &sheet->balances, added) {
		settle_members(survey, sheet, balance);
		if (balance_lost(balance) > 0 && !balance->is_total && !survey->links_only)
			balance->trail = write_trail(survey, sheet);
	}
	return entered;
}
