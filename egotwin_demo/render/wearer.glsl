// The wearer's own body, and its soft shadow on the floor.
#ifdef SHADOW
#ifdef VERTEX
uniform mat4 clip_from_world;
uniform vec3 middle;
in vec2 corner;
out vec2 ground;
void main() {
    ground = middle.xy + middle.z * corner;
    gl_Position = clip_from_world * vec4(ground.x, 0.03, ground.y, 1);
}
#else
uniform vec4 blobs[16];  // x, z, one over the squared radius, and darkness
in vec2 ground;
layout(location = 0) out vec4 pixel;
void main() {
    float lit = 1;
    for (int i = 0; i < 16; i++) {
        vec2 away = ground - blobs[i].xy;
        float near = max(1 - dot(away, away) * blobs[i].z, 0);
        lit *= 1 - blobs[i].w * near * near * near;
    }
    pixel = vec4(lit, lit, lit, 1);
}
#endif

#else
#ifdef VERTEX
uniform mat4 clip_from_world;
uniform vec3 eye;
in vec3 position, normal;
in vec2 uv;
in vec4 colour;  // alpha is how much it is cloth
out vec4 tint;
out vec3 facing, to_eye;
out vec2 texel;
void main() {
    gl_Position = clip_from_world * vec4(position, 1);
    // The body shades its own feet.
    tint = vec4(colour.rgb * (0.8 + 0.2 * smoothstep(0.0, 0.9, position.y)), colour.a);
    facing = normal, to_eye = normalize(eye - position), texel = uv;
}
#else
uniform sampler2D detail;
uniform vec3 from_above, from_below, key, to_key;
in vec4 tint;
in vec3 facing, to_eye;
in vec2 texel;
layout(location = 0) out vec4 pixel;
layout(location = 1) out vec4 depth;
void main() {
    vec3 n = normalize(facing), painted = texture(detail, texel).rgb;
    float cloth = tint.a, lit = dot(n, to_key), head_on = clamp(dot(n, to_eye), 0, 1);
    // Red light travels farthest under skin, so its shadows begin softly and warmly.
    vec3 wrap = mix(vec3(0.5, 0.32, 0.3), vec3(0.3), cloth);
    vec3 direct = max((lit + wrap) / (1 + wrap), 0);
    // What turns away from the eye is darker, which gives a limb its roundness in flat light.
    vec3 edge = mix(vec3(0.68, 0.63, 0.64), vec3(0.68), cloth);
    vec3 light = (mix(from_below, from_above, 0.5 + 0.5 * n.y) + key * direct) * mix(edge, vec3(0.94), head_on);
    // Skin has a broad highlight, and cloth a sheen where its fibres are seen edge-on.
    float gloss = max(dot(n, normalize(to_key + to_eye)), 0), rim = (1 - head_on) * (1 - head_on);
    gloss *= gloss, gloss *= gloss, gloss *= gloss, gloss *= gloss;
    float reflected = mix(0.075 * gloss * tint.r + 0.06 * rim * rim * max(n.y, 0), 0.02 + 0.09 * rim, cloth);
    vec3 shaded = painted * (tint.rgb * light + reflected * (from_above + key));
    // A camera rolls its highlights off, where a clamp would turn skin yellow.
    vec3 over = clamp(shaded - 0.75, 0, 0.5);
    pixel = vec4(shaded - over * over, 1);
    depth = vec4(1 / gl_FragCoord.w);
}
#endif
#endif
