// Puts the page together. Each part sets itself up, and then watches the state.

import "./beginning.js";
import "./calls.js";
import "./comparison.js";
import "./graph.js";
import "./header.js";
import "./keys.js";
import "./lists.js";
import "./pointer.js";
import "./questions.js";
import "./replay.js";
import "./side.js";
import "./tools.js";
import { host } from "./hosts.js";
import { open } from "./state.js";

host.start(open);
