// all.ts STACKCLEW: every test of the page, in one browser.

import "./numbers";
import "./recording";
import "./patterns";
import "./gestures";
import "./extremes";
