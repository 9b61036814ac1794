// What htmx leaves to do. Pages work without it, apart from staying live.
import "./live.js";
import "./submitting.js";
import "./times.js";
