#include "localizer/analysis/trouble.h"

static enum finding_kind kind_of(enum symptom symptom)
{
	switch (symptom) {
	case SYMPTOM_SURPLUS:
	case SYMPTOM_DROPS:
	case SYMPTOM_SILENCE:
		return FINDING_TAP;
	case SYMPTOM_TAP_OFF_PHASE:
		return FINDING_CLOCK;
	default:
		return FINDING_MARKING;
	}
}

static struct finding *slot_for(struct troubles *troubles, const struct finding *sighting)
{
	text_buffer key = {0};

	text_add(&key, "%d", sighting->symptom);
	array_for_each (suspect, &sighting->suspects)
		text_add(&key, "\n%s", *suspect);

	uint32_t number = intern_add(&troubles->keys, key.at, key.n);

	array_free(&key);
	if (number == troubles->by_key.n)
		array_push(&troubles->by_key, (struct finding){0});
	return &troubles->by_key.at[number];
}

void troubles_note(struct troubles *troubles, struct finding *sighting)
{
	struct finding *open = slot_for(troubles, sighting);

	if (open->suspects.n > 0) {
		open->first_block = MIN(open->first_block, sighting->first_block);
		open->last_block = MAX(open->last_block, sighting->last_block);
		open->symptom_packets += sighting->symptom_packets;
		finding_free(sighting);
		return;
	}

	*open = *sighting;
	open->kind = kind_of(open->symptom);
	open->severity = SEVERITY_TICKET;
	if (open->suspects.n > 1)
		open->certainty = CERTAINTY_AMBIGUOUS;
	else
		open->certainty =
			open->symptom == SYMPTOM_DROPS ? CERTAINTY_EXACT : CERTAINTY_INFERRED;
}

void troubles_close(struct troubles *troubles, int64_t before_block, finding_list *findings)
{
	array_for_each (open, &troubles->by_key) {
		if (open->suspects.n > 0 && open->last_block < before_block) {
			array_push(findings, *open);
			*open = (struct finding){0};
		}
	}
}

void troubles_free(struct troubles *troubles)
{
	intern_free(&troubles->keys);
	finding_list_free(&troubles->by_key);
}
