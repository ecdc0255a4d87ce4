# Folds the text of perf script in the usual way, as the peer of our reader.
use strict;
use warnings;

my (%weights, @frames, $thread, $period);
while (<>) {
    if (/^\s+[0-9a-f]+ (.+) \((.*)\)$/) {
        my ($function, $module) = ($1, $2);
        $function =~ s/\+0x[0-9a-f]+$//;
        $module =~ s{.*/}{};
        unshift @frames, "$module!$function";
    } elsif (/^(\S.*?\s+\d+)\s+[\d.]+:\s+(\d+)/) {
        ($thread, $period) = ($1, $2);
    } elsif (@frames) {
        $weights{ join ';', $thread, @frames } += $period;
        @frames = ();
    }
}
print "$_ $weights{$_}\n" for sort keys %weights;
