/* Numbers with a unit, as options take them. Any other text gives NAN. */
#ifndef CLEW_CLI_QUANTITIES_H
#define CLEW_CLI_QUANTITIES_H

/** Such as "500ms" or "2m". A number without a unit counts in steps of @p bare_ms. */
double clew_parse_time_ms(const char *text, double bare_ms);

/** Such as "500M" or "2GiB", in bytes. */
double clew_parse_size(const char *text);

#endif
