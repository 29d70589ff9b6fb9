/* What kind of fault loses packets in this pattern? */
#pragma once

#include "localizer/analysis/finding.h"

typedef ARRAY(const struct balance *) balance_list;

/* `through` holds the incident's balances that entered the suspects, in the order of their blocks.
 */
enum cause cause_judge(const balance_list *through, int64_t first_block, int64_t last_block);
