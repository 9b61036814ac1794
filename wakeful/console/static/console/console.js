// The scripts that every page loads. Pages work without them, except for live updates.
import "./live.js";
import "./submitting.js";
import "./times.js";
