// The wearer's own body: coloured vertices under a soft light from above.
#ifdef VERTEX
uniform mat4 clip_from_world;
uniform vec3 light;
in vec3 position, normal, colour;
out vec3 shaded;
void main() {
    gl_Position = clip_from_world * vec4(position, 1);
    shaded = colour * light * (0.72 + 0.22 * normal.y + 0.3 * max(dot(normal, vec3(0.5, 0.6, -0.6)), 0));
}
#else
in vec3 shaded;
layout(location = 0) out vec4 pixel;
layout(location = 1) out vec4 depth;
void main() {
    pixel = vec4(shaded, 1);
    depth = vec4(1 / gl_FragCoord.w);
}
#endif
