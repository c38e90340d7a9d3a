// Generated places: a sun with shadows, lamps, a flash, and darkening in corners and under things.
#ifdef VERTEX
uniform mat4 clip_from_world, world_from_shape;
in vec3 position, normal, colour;
in vec2 uv;
out vec3 world, facing, local, own_colour;
out vec2 own_uv;
out float along_axis;
void main() {
    world = (world_from_shape * vec4(position, 1)).xyz;
    facing = transpose(inverse(mat3(world_from_shape))) * normal;
    local = position;
    own_uv = uv;
    own_colour = colour;
    gl_Position = clip_from_world * vec4(world, 1);
    along_axis = gl_Position.w == 1 ? gl_Position.z : gl_Position.w;  // shadow maps are orthographic
}
#else
const int OWN = 0, TILED = 1, FACADE = 2, PICTURE = 3, GLOWING_PICTURE = 4, PANORAMA = 5, STRIPED = 6;
const int SHADOW_PASS = 0, LABEL_PASS = 1, PIECE_PASS = 2, FLOOR = 1;
const float PI = 3.14159265;
uniform sampler2D image, sun_map, overhead_map, reflected;
uniform mat4 sun_from_world, overhead_from_world;
uniform int finish, label, piece, pass;
uniform vec3 tint, eye, to_sun, sunlight, ambient, lamplight, lamps[4], room_lows[4], room_highs[4];
uniform float contrast, scale, gloss, mirroring, flash;
in vec3 world, facing, local, own_colour;
in vec2 own_uv;
in float along_axis;
layout(location = 0) out vec4 pixel;
layout(location = 1) out vec4 depth;

float unblocked(sampler2D map, mat4 map_from_world, vec3 point, float radius) {
    vec3 p = (map_from_world * vec4(point, 1)).xyz;
    if (max(abs(p.x), abs(p.y)) > 1) return 1.0;
    float open = 0, turn = 6.28 * fract(sin(dot(gl_FragCoord.xy, vec2(12.99, 78.23))) * 43758.5);
    float reach = radius * length(vec3(map_from_world[0].x, map_from_world[1].x, map_from_world[2].x));
    for (int i = 0; i < 12; i++) {
        vec2 offset = reach * sqrt((i + 0.5) / 12) * vec2(cos(2.4 * i + turn), sin(2.4 * i + turn));
        float nearest = textureLod(map, (p.xy + offset) * 0.5 + 0.5, 0).r;
        open += float(nearest == 0 || nearest > p.z - 0.0005);
    }
    return open / 12;
}

vec3 albedo(vec3 n) {
    if (finish == OWN) return texture(image, own_uv).rgb * tint;
    if (finish == PICTURE || finish == GLOWING_PICTURE) {
        vec2 face = abs(n.y) > 0.9 ? local.xz + 0.5 : vec2(local.x + local.z, local.y);
        return texture(image, vec2(scale + 0.2 * face.x, 0.6 - 0.3 * face.y)).rgb;
    }
    vec3 a = abs(n);
    vec2 p = a.y > max(a.x, a.z) ? world.xz : a.x > a.z ? world.zy : world.xy;
    if (finish == STRIPED) {  // one row of a picture, crossed by another to make checks
        vec2 bands = floor(p * 30 / scale) * 0.037;
        vec3 across = textureLod(image, vec2(bands.y, 0.55), 0).rgb;
        return tint * mix(textureLod(image, vec2(bands.x, 0.5), 0).rgb, across, contrast > 0.6 ? 0.5 : 0.0);
    }
    vec3 colour = texture(image, p / scale).rgb;
    if (contrast < 1) colour = mix(vec3(1), colour / (textureLod(image, p, 12).rgb + 0.02), contrast);
    if (finish == FACADE && a.y < 0.5) {
        vec2 cell = abs(fract(p / vec2(1.2 + scale, 2.9)) - vec2(0.5, 0.56)) / vec2(0.2, 0.25);
        float edge = max(cell.x, cell.y);
        if (edge < 1.15) return edge > 1 || cell.x < 0.07 ? vec3(1 - gloss) : vec3(0.14, 0.17, 0.2);
    }
    return colour * tint;
}

void main() {
    depth = vec4(along_axis);
    pixel = vec4(1);
    if (pass == SHADOW_PASS) return;
    if (pass == LABEL_PASS) {
        vec3 face = normalize(cross(dFdx(world), dFdy(world)));
        pixel = vec4(face * 0.5 + 0.5, (world.y < 0.005 && face.y > 0.7 ? FLOOR : label) / 255.0);
        return;
    }
    if (pass == PIECE_PASS) {
        pixel = vec4(piece % 256, piece / 256, 0, 255) / 255.0;
        return;
    }
    if (finish == PANORAMA) {
        vec3 d = normalize(world - vec3(0, 1.6, 0));
        pixel.rgb = textureLod(image, vec2(scale - atan(d.x, d.z) / (2 * PI), acos(d.y) / PI), 0).rgb;
        return;
    }
    vec3 to_eye = normalize(eye - world), n = normalize(facing);
    n *= dot(n, to_eye) < -0.1 ? -1 : 1;
    vec3 colour = pow(max(albedo(n) * own_colour, 0), vec3(2.2));
    if (finish == GLOWING_PICTURE) {
        pixel.rgb = pow(colour * 2 + 0.15, vec3(1 / 2.2));
        return;
    }
    vec3 to_walls = vec3(0.3);
    for (int i = 0; i < 4; i++) {
        vec3 inside = min(world - room_lows[i], room_highs[i] - world);
        if (all(greaterThan(inside, vec3(-0.01)))) to_walls = max(inside, 0);
    }
    to_walls += 3 * abs(n);
    vec3 corners = 1 - 0.45 * exp(-to_walls * 3.5);
    float sky = unblocked(overhead_map, overhead_from_world, world + 0.13 * n, 0.28);
    float open = corners.x * corners.y * corners.z * (0.3 + 0.7 * sky);
    float sun = dot(n, to_sun) <= 0 ? 0 : unblocked(sun_map, sun_from_world, world + 0.07 * n, 0.06);
    vec3 light = ambient * open * (0.85 + 0.15 * n.y + 0.12 * n.x) + sunlight * sun * max(dot(n, to_sun), 0);
    float shine = 0;
    for (int i = 0; i < 4; i++) {
        vec3 to_lamp = lamps[i] - world;
        float strength = open / (1 + 0.25 * dot(to_lamp, to_lamp));
        light += lamplight * strength * max(dot(n, normalize(to_lamp)), 0);
        shine += strength * pow(max(dot(n, normalize(normalize(to_lamp) + to_eye)), 0), 40);
    }
    vec3 radiance = colour * light + gloss * (shine * lamplight + 0.3 * ambient * pow(1 - abs(dot(n, to_eye)), 4));
    vec3 r = reflect(-to_eye, n);
    vec3 mirrored = textureLod(reflected, vec2(atan(r.x, r.z) / (2 * PI), acos(clamp(r.y, -1, 1)) / PI), 6 - 3 * gloss).rgb;
    radiance += mirroring * gloss * open * (0.12 + pow(1 - abs(dot(n, to_eye)), 3)) * pow(mirrored, vec3(3));
    radiance += flash * colour * abs(dot(n, to_eye)) / (1 + 0.3 * along_axis * along_axis);
    pixel.rgb = pow(1.25 * radiance / (1 + 0.45 * radiance), vec3(1 / 2.2));
}
#endif
